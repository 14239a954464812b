-- Sends the bytes of the file named after "--", and ends with a line that clients.py reads.

function init(args)
   local bytes = assert(io.open(args[1], "rb")):read("*a")
   -- wrk formats its request once. Defining request() would call Lua, and copy, for each one.
   wrk.format = function() return bytes end
   print("ready")
   io.stdout:flush()
end

function done(summary)
   local errors = summary.errors
   print(summary.requests, summary.duration, errors.status,
         errors.connect + errors.read + errors.write + errors.timeout)
end
