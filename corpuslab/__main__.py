import sys

from corpuslab.cli import main

sys.exit(main())
