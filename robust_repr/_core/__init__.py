"""What every other package stands on: settings, messages, output and downloads."""
