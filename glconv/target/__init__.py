"""What every target shares, whichever graphics API it is built on."""
