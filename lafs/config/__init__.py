"""Settings, as config keys and command-line flags. These modules import nothing heavy."""
