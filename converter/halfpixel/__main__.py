from halfpixel.cli import main

main()
