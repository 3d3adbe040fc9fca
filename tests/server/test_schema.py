"""Requests that are generated from the OpenAPI schema, valid and not."""

import subprocess
import sys


def test_no_generated_request_breaks_the_server_or_its_schema(server):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    command += ["run", f"{server.url}/openapi.json", "--seed", "1", "--max-examples", "25"]
    command += ["--checks", f"{checks},response_schema_conformance", "--phases", "coverage,fuzzing"]
    command += ["--generation-database", "none", "--suppress-health-check", "all", "--no-color"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-2000:]
    assert "Tested: 8" in done.stdout
