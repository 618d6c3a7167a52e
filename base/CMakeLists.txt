cordon_library(base PUBLIC fmt::fmt Threads::Threads PRIVATE OpenSSL::Crypto)
