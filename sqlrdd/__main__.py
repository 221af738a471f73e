"""`python -m sqlrdd`."""

from sqlrdd.cli.main import main

raise SystemExit(main())
