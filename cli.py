from sqlrdd.cli.main import main

raise SystemExit(main())
