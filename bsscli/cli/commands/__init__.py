"""Every Click command in a module of this package is a command of `bss`."""
