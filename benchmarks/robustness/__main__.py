import sys

from robustness.report import main

if __name__ == "__main__":
    sys.exit(main())
