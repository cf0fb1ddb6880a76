"""The files that users bring: seed lists, tables, cookies, config files and folders of pages."""
