"""The code that memories cite, as the caller's checkout has it. The service may be on another machine."""
