from ferreco._command import main

main()
