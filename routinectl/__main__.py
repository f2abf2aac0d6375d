from routinectl.cli import main

main(prog_name="routinectl")
