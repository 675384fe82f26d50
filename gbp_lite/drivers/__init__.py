"""The drivers that ship with gbp_lite. They use only the public driver API."""
