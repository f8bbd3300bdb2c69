# Usage: link-copy.sh NAME FOLDER SOURCE
# Replaces the copy of the local package NAME that Node finds from FOLDER with a link to its SOURCE.
# A copy would go on answering for the source after that has changed.
set -eu
name=$1
top=$(pwd -P)
source=$(cd "./$3" && pwd -P)
cd "./$2"
[ -d "node_modules/$name" ] || cd "$top"
[ -d "node_modules/$name" ] || exit 0
copy=$(cd "node_modules/$name" && pwd -P)
case $copy in
"$top"/*node_modules/"$name") ;;
*) exit 0 ;;
esac

# The source needs the packages that the copy had: pnpm keeps those beside it, and the others inside it.
if [ ! -e "$source/node_modules" ]; then
    case $copy in
    */.pnpm/*) ln -s "${copy%/"$name"}" "$source/node_modules" ;;
    *) [ ! -d "$copy/node_modules" ] || mv "$copy/node_modules" "$source/node_modules" ;;
    esac
fi
rm -rf "$copy"
ln -s "$source" "$copy"
