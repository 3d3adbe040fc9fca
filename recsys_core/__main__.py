from recsys_core.cli import program

program()
