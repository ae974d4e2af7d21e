"""From a description to what engines run. Each step is one file:

wiring      joins layers, inputs, synapses and plasticities, in Brian2's notation as the user wrote it
            (`synapses` wires one projection; `wired` holds the result)
deriving    has Brian2 check that, and derive its update code
lowering    writes it all out as plain statements (`writer` writes one expression)
analysis    finds who reads and who writes each variable, once
accounts    adds the drive, the trace and the other summaries of a window
model       fills the resulting schedule with a network's numbers (`values` finds them)
"""
