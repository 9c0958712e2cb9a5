"""The parts of scripts/differential. docs/differential.md says what each is for."""
