"""Calls for the person before a step that needs them:  python examples/confirm.py"""

import uuid

from aan.producer import Action, Task

with Task(f"migration-{uuid.uuid4().hex[:8]}") as task:
    request = task.ask(
        "Confirm the migration",
        action=Action("host_confirmation", ("Go to the terminal that runs it", "Type yes or no")),
    )
    answer = input("Migrate now? ")  # aan only notifies, so the answer comes from your own prompt
    task.resolve(request)
    if answer.strip() == "yes":
        task.report("running", "Migrating")
    else:
        task.report("cancelled", "You declined")
