from watchkeeper.cli import app

app(prog_name="watchkeeper")
