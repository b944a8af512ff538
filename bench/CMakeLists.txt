add_subdirectory(counts)
add_subdirectory(host)
add_subdirectory(overhead)
add_subdirectory(pairs)
