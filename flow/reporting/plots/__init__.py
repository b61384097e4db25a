"""The plots that suit any task. A task's own are in its folder."""
