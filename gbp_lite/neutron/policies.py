def list_rules() -> list[object]:
    return []
