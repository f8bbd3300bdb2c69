"""How to compare and mutate code in any language. A language supplies only its `Rules`."""
