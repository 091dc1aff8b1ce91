def personal_basis(*a):
    return None
