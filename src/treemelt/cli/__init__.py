"""Arguments and printing. Each verb imports its work only when it runs, so help is quick."""
