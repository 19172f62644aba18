from ctxtest.cli import main

main()
