"""What a row's label means: a class, a quantity, or whether the row is normal."""
