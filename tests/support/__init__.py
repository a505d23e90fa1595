import subprocess
import sys

GPT2 = "openai-community/gpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = [sys.executable, "-m", "treemelt"]

# Written for these tests.
PROSE = """The ferry left the harbour a little after six, and most of the passengers went below.
I stayed on deck with an old man who was taking a crate of hens to his sister. He told me that he
had made the crossing each spring for forty years. The water was calm until we passed the rocks.
Then the wind rose, and the hens began to complain. "They never get used to it," he said. We watched
the island grow slowly out of the mist. A boy on the pier caught the rope and tied it to a post.
Nobody had come to meet the old man, so I carried one end of the crate up the hill. His sister gave
us tea in a kitchen that smelled of bread. She asked whether I wanted to stay the night, because the
last boat had already gone. I said that I would, and I have not left since."""


def run_command(*arguments, stdin="", **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
