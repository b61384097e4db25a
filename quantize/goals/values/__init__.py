"""The goals of a regressor, whose circuit gives one value and no label."""
