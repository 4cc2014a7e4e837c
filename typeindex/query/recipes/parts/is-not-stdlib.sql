-- A `top` that mypy did not find is not the standard library's.
substr(top, 1, 1) <> '_' AND top NOT IN (
            -- Standard modules that some versions of Python lack, or that have no stubs; then those of Python 2.
            'aifc', 'annotationlib', 'asynchat', 'asyncore', 'audioop', 'binhex', 'cgi', 'cgitb', 'chunk',
            'compression', 'crypt', 'distutils', 'graphlib', 'idlelib', 'imghdr', 'imp', 'lib2to3', 'mailcap',
            'msilib', 'nis', 'nntplib', 'ossaudiodev', 'pipes', 'profiling', 'smtpd', 'sndhdr', 'spwd',
            'sre_compile', 'sre_constants', 'sre_parse', 'sunau', 'telnetlib', 'tomllib', 'turtledemo', 'uu',
            'xdrlib', 'zoneinfo',
            'BaseHTTPServer', 'ConfigParser', 'Cookie', 'HTMLParser', 'Queue', 'SocketServer', 'StringIO',
            'Tkinter', 'cPickle', 'cStringIO', 'cookielib', 'copy_reg', 'htmlentitydefs', 'httplib', 'thread',
            'urllib2', 'urlparse', 'xmlrpclib'
        )
