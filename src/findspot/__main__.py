from findspot.cli.main import main

main()
