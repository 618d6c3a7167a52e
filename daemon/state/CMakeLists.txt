cordon_library(state PUBLIC cordon_base PRIVATE SQLite::SQLite3)
