#!/usr/bin/env python
from motion.cli import main

if __name__ == "__main__":
    main()
