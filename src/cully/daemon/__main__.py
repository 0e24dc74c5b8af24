from cully.daemon.serve import serve
from cully.home import cully_home

serve(cully_home())
