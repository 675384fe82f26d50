import sys

from gbp_lite.cli.main import main

sys.exit(main())
