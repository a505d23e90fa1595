from treemelt.cli.main import main

main()
