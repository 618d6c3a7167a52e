cordon_library(PUBLIC cordon_base PRIVATE SQLite::SQLite3)
