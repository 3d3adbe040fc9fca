"""Where data comes from: the options that name it, downloads, archives, and its loading."""
