from slabtrace_app.cli import main

main()
