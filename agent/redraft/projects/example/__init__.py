"""The example project: a made-up shop, so that the screens have something to show."""
