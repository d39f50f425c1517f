from surrobench.studies.cli import main

main()
