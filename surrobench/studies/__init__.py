"""Study files, running, storage, reports and the command line."""
