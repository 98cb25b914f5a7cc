#!/bin/sh
# Stands in for an agent: copies each file that its prompt lists from after/.
source_directory=$(dirname "$0")/after
for path in $(sed -n 's/^- [0-9.]* [Cc]reate `\(.*\)`$/\1/p'); do
    echo "Writing $path"
    cp "$source_directory/$path" "$path"
done
