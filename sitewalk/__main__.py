from sitewalk.cli.main import main

raise SystemExit(main())
