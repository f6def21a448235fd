"""The command line: parse, call, show. One module for each verb."""
