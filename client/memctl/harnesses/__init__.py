"""The agent harnesses: what each allows, and how memd is registered with it."""
