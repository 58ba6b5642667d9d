"""What every floor uses: checks of arguments, type names, and the bridge to the native core."""
