"""Who may come in, and when: the household as data. Nothing here touches a file."""
