"""Policy files: read, apply, plan, check and export."""
