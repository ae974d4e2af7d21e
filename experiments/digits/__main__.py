from . import commands, single

commands.run(single.main)
