"""The Device protocol, its real and emulated forms, and what sits directly on them."""
